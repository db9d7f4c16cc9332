import numpy as np
import pytest

from dentalscan.abutment.site.gap import site_at
from dentalscan.abutment.ssa3d.network import NetworkConfig
from dentalscan.mesh.mesh import Mesh
from Testing.mesh.sheets import painted
from Training.abutment.data.examples import Label, prepare


class Pits:
    """Gaps with a pit whose depth is the transgingival height."""

    def __init__(self, scan, count):
        self.scan, self.count = scan, count

    def __repr__(self):
        return f"Pits({self.count})"

    def cases(self):
        jaw = painted(without=[36])
        site = site_at(jaw, 36)
        pit = np.exp(-(np.linalg.norm(site.local(jaw.mesh.vertices)[:, :2], axis=1) ** 2) / 4)
        for depth in np.linspace(1, 5, self.count).tolist():
            mesh = Mesh(jaw.mesh.vertices - np.outer(pit, [0, 0, depth]), jaw.mesh.faces)
            yield type(jaw)(mesh, jaw.labels, jaw.jaw, jaw.pose), site, Label(36, "OSSTEM R", [depth, 5.0, 5.5])


@pytest.fixture(scope="session")
def pits(tmp_path_factory):
    """Training and validation examples of 16 patches."""
    folder = tmp_path_factory.mktemp("pits")
    (folder / "scan").touch()
    return [prepare([Pits(folder / "scan", count)], NetworkConfig(patches=16), folder) for count in (16, 11)]


@pytest.fixture(scope="session")
def tiny():
    """Changes that make a config quick."""
    network = ["patches=16", "blocks=1", "decoder_blocks=1", "width=32"]
    training = ["steps=2", "batch=4", 'precision="32-true"']
    return [f"network.{each}" for each in network] + [f"training.{each}" for each in training]
