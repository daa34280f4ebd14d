"""Synthetic adults: a compact export of Anny, which can then be posed with numpy alone."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from scipy.sparse import csr_array

from homolog.engine.arrays import Floats
from homolog.engine.shapes.shape import Shape
from recipes.motion import read_clip
from recipes.postures import HELD_OUT, random_posture, to_pose
from recipes.rigs import Rig

Split = Literal["test", "calibration", "samples", "training"]
IDENTITIES: dict[Split, range] = {
    "test": range(150),
    "calibration": range(150, 250),
    "samples": range(250, 300),
    "training": range(300, 16_000),
}
HELD_OUT_CLIPS = ("01_03", "indian_13", "martial_08", "salsa_10")
ADULT_YEARS = 20.0, 85.0

_COMPONENTS = 128
_CHUNK = 100
Y_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])


class Bodies:
    """Reads what `export` wrote."""

    def __init__(self, folder: Path) -> None:
        with np.load(folder / "bodies.npz") as stored:
            self._mean, self._basis = stored["mean"], stored["basis"].astype(np.float32)
            self._coefficients = stored["coefficients"].astype(np.float32)
            self._triangles, self._parents = stored["triangles"].astype(np.int64), stored["parents"]
            self._weights, self._bones = csr_array(stored["weights"]), stored["bones"].tolist()
            self.clips = {name[5:]: stored[name].astype(float) for name in stored.files if name.startswith("clip_")}
        self._joints = self._mean[-len(self._bones) :]
        self._frames = np.vstack([clip for name, clip in self.clips.items() if name not in HELD_OUT_CLIPS])
        self.held_out_poses = {name: to_pose(angles, self._bones, self._joints) for name, angles in HELD_OUT.items()}

    def rig(self, identity: int) -> Rig:
        points = self._mean + (self._coefficients[identity] @ self._basis).reshape(-1, 3)
        vertices, joints = np.split(points, [-len(self._bones)])
        return Rig(vertices, self._triangles, joints, self._parents, self._weights)

    def posed(self, identity: int, pose: str) -> Shape:
        """A body in one of the held-out poses."""
        return self.rig(identity).posed(self.held_out_poses[pose], f"body-{identity:02}-{pose}")

    def training_pose(self, random: np.random.Generator) -> Floats:
        captured = random.random() < 0.3
        pose = random.choice(self._frames) if captured else to_pose(random_posture(random), self._bones, self._joints)
        loose = [[2.5 if bone.startswith(("neck", "head", "wrist", "lowerarm02")) else 1] for bone in self._bones]
        jittered: Floats = pose + random.normal(size=pose.shape) * loose * random.choice([0, 0.02, 0.05, 0.08])
        return jittered


def export(folder: Path, clips: Path) -> None:
    """Write `bodies.npz`: principal components of the bodies at rest, the skin, and the clips."""
    import anny
    import torch

    torch.manual_seed(0)
    model = anny.Anny(local_changes="default", phenotypes="all", skinning_method="lbs").to(dtype=torch.float32)
    chunks = range(0, IDENTITIES["training"].stop, _CHUNK)
    examples = torch.cat([_draw_adults(model, plain=k % 2 == 0) for k in range(16)])
    mean = examples.mean(dim=0)
    basis = torch.svd_lowrank(examples - mean, q=_COMPONENTS + 32)[2][:, :_COMPONENTS]
    # Outside training, bodies differ only in Anny's six main phenotypes, which makes them the hardest to tell apart.
    plain = [start < IDENTITIES["training"].start or k % 2 == 0 for k, start in enumerate(chunks)]
    coefficients = torch.cat([(_draw_adults(model, plain=flag) - mean) @ basis for flag in plain])
    rest, parents = mean.reshape(-1, 3).double().numpy(), np.array(model.bone_parents)
    poses: dict[str, Any] = {
        f"clip_{path.stem}": read_clip(path, model.bone_labels, rest[-len(parents) :], parents).astype(np.float16)
        for path in sorted(clips.glob("*.bvh"))
    }
    np.savez_compressed(
        folder / "bodies.npz",
        mean=rest,
        basis=basis.T.half().numpy(),
        coefficients=coefficients.half().numpy(),
        triangles=model.faces.int().numpy(),
        parents=parents,
        weights=model.dense_vertex_bone_weights.numpy(),
        bones=model.bone_labels,
        **poses,
    )


def _draw_adults(model: Any, plain: bool) -> Any:
    """A chunk of bodies, each as its flattened vertices and joints."""
    import torch
    from anny.shape_distribution import SimpleShapeDistribution

    ages = torch.distributions.Uniform(*ADULT_YEARS)
    phenotypes = SimpleShapeDistribution(model, morphological_age_distribution=ages).sample(_CHUNK)[1]
    changes = {}
    if plain:
        main = "gender", "age", "muscle", "weight", "height", "proportions"
        phenotypes = {name: phenotypes[name] for name in main}
    else:
        for name in ("muscle", "weight", "height", "proportions"):
            phenotypes[name] = torch.where(torch.rand(_CHUNK) < 0.5, phenotypes[name], torch.rand(_CHUNK))
        strength, drawn = (torch.rand(_CHUNK) - 0.3).clamp(min=0) * 0.5, {}
        for label in model.local_change_labels:
            both_sides = label.removeprefix("l-").removeprefix("r-")
            drawn.setdefault(both_sides, (torch.randn(_CHUNK) * strength).clamp(-1, 1))
            if "trans" not in label and "head-age" not in label:
                changes[label] = drawn[both_sides]
    with torch.no_grad():
        bodies = model(phenotype_kwargs=phenotypes, local_changes_kwargs=changes)
    points = torch.cat([bodies["rest_vertices"], bodies["rest_bone_heads"]], dim=1)
    return (points @ torch.tensor(Y_UP, dtype=torch.float32)).flatten(1)
