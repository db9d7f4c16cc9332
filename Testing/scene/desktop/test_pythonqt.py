"""The adapter must refuse what would fail in Slicer, or the panel tests prove little."""

import pytest


@pytest.fixture
def box(desktop):
    import qt

    box = qt.QComboBox()
    box.addItem("one", 1)
    return box


def test_a_property_is_an_attribute_and_hides_its_getter(box):
    box.setCurrentIndex(0)
    assert (box.currentIndex, box.currentData) == (0, 1)
    with pytest.raises(TypeError):
        box.currentIndex()


@pytest.mark.parametrize(("name", "value"), [("curentIndex", 0), ("count", 3), ("enabled", None), ("toolTip", 3)])
def test_a_misspelt_read_only_or_mistyped_property_cannot_be_set(box, name, value):
    with pytest.raises((AttributeError, TypeError)):
        setattr(box, name, value)


def test_a_signal_needs_its_exact_signature_and_a_slot_gets_what_it_names(box):
    with pytest.raises(ValueError, match="no signal"):
        box.connect("currentIndexChanged(bool)", print)
    calls = []
    box.connect("currentIndexChanged(int)", lambda: calls.append("none"))
    box.connect("currentIndexChanged(int)", lambda index="default": calls.append(index))
    box.currentIndex = -1
    assert calls == ["none", -1]
