from itertools import islice

from Testing.data import DATA, needs_data
from Training.abutment.measurement_accuracy import design_for, errors_of, limit_of, main, simulated_sites
from Training.segmentation.datasets import find_jaws


@needs_data
def test_simulated_sites_of_every_kind_are_measured_within_the_limits():
    sites = list(islice(simulated_sites(find_jaws(DATA / "3d-iosseg"), noise=0.01, seed=0), 8))
    errors = [(site.kind, *error) for site in sites for error in errors_of(design_for(site), site).items()]
    assert len({site.kind for site in sites}) == 4
    assert [(kind, name, error) for kind, name, error in errors if error > limit_of(name)] == []


@needs_data
def test_the_command_prints_a_table(capsys):
    main([str(DATA / "3d-iosseg"), "--sites", "1"])
    assert "| tissue height, each side (mm) | 0.1 | 4 of 4 |" in capsys.readouterr().out
