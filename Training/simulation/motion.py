"""Random rigid motions."""

import numpy as np
from scipy.spatial.transform import Rotation


def random_motion(rng: np.random.Generator, reach: float = 50.0) -> np.ndarray:
    """A 4 x 4 matrix that turns any way and moves up to `reach` millimetres along each axis."""
    motion = np.eye(4)
    motion[:3] = np.column_stack([Rotation.random(None, rng).as_matrix(), rng.uniform(-reach, reach, 3)])
    return motion
