"""Binary glTF: a skinned, textured person and one animation."""

import io

import numpy as np
import pygltflib as gl
from jaxtyping import Float
from PIL import Image

from engine_bridge.exports.fitting import fitted_character
from engine_bridge.people.character import Character
from skeletal import rotations as rot
from skeletal.motion import Motion
from skeletal.skeleton import JOINT_COUNT, NAMES, PARENTS

_GENERATOR = "fourA"
SIGNATURE = f'"generator":"{_GENERATOR}"'.encode()

_SHAPES = {1: gl.SCALAR, 2: gl.VEC2, 3: gl.VEC3, 4: gl.VEC4, 16: gl.MAT4}
_NUMBERS = {"<f4": gl.FLOAT, "|u1": gl.UNSIGNED_BYTE, "<u4": gl.UNSIGNED_INT}
_CUT_STEP = 0.01
"""glTF blends between all keys, so a cut is a blend that takes this share of the time between two frames."""


class _Document:
    """A glTF with one buffer. Its first 54 nodes are the joints."""

    def __init__(self) -> None:
        self.tree = gl.GLTF2(asset=gl.Asset(generator=_GENERATOR), buffers=[gl.Buffer()])
        self._blob = bytearray()

    def view(self, content: bytes, target: int | None = None) -> int:
        """Store bytes, and return their view's number."""
        self.tree.bufferViews.append(
            gl.BufferView(buffer=0, byteOffset=len(self._blob), byteLength=len(content), target=target)
        )
        self._blob += content
        return len(self.tree.bufferViews) - 1

    def accessor(self, values: np.ndarray, number: str = "<f4", target: int | None = None) -> int:
        """Store one element for each row, and return their accessor's number."""
        rows = values.reshape(len(values), -1).astype(number)
        self.tree.accessors.append(
            gl.Accessor(
                bufferView=self.view(rows.tobytes(), target),
                componentType=_NUMBERS[number],
                count=len(rows),
                type=_SHAPES[rows.shape[1]],
                min=rows.min(axis=0).tolist(),
                max=rows.max(axis=0).tolist(),
            )
        )
        return len(self.tree.accessors) - 1

    def as_bytes(self) -> bytes:
        """The .glb file."""
        self.tree.set_binary_blob(self._blob)
        return b"".join(self.tree.save_to_bytes())


def encode(motion: Motion, name: str, seed: int) -> bytes:
    """The file for this motion, with a key at each of its own timestamps."""
    character, document = fitted_character(motion, seed), _Document()
    _add_skeleton(document, character)
    primitives = [_add_part(document, character, part) for part in np.unique(character.materials).tolist()]
    document.tree.meshes.append(gl.Mesh(name="Body", primitives=primitives))
    _add_animation(document, motion, name)
    return document.as_bytes()


def _add_skeleton(document: _Document, character: Character) -> None:
    tree, places = document.tree, [character.rest[0], *character.offsets[1:]]
    for joint, (name, place) in enumerate(zip(NAMES, places, strict=True)):
        children = np.flatnonzero(joint == PARENTS).tolist()
        tree.nodes.append(gl.Node(name=name, translation=place.tolist(), children=children))
    tree.nodes += [gl.Node(name="Armature", children=[0]), gl.Node(name="Body", mesh=0, skin=0)]
    tree.scene, tree.scenes = 0, [gl.Scene(nodes=[JOINT_COUNT, JOINT_COUNT + 1])]
    # Matrices are stored by columns, so a translation is the last row.
    unbind = np.tile(np.eye(4), (JOINT_COUNT, 1, 1))
    unbind[:, 3, :3] = -character.rest
    tree.skins.append(
        gl.Skin(
            name="Armature", joints=list(range(JOINT_COUNT)), inverseBindMatrices=document.accessor(unbind)
        )
    )


def _add_part(document: _Document, character: Character, material: int) -> gl.Primitive:
    """The triangles of one material. A glTF vertex has one UV, so vertices on seams are doubled."""
    chosen = character.materials == material
    corners = np.column_stack([character.faces[chosen].ravel(), character.uv[chosen].reshape(-1, 2)])
    distinct, indices = np.unique(corners, axis=0, return_inverse=True)
    vertices, weights = distinct[:, 0].astype(int), character.weights
    attributes = {
        "POSITION": (character.vertices[vertices], "<f4"),
        "NORMAL": (character.normals[vertices], "<f4"),
        "TEXCOORD_0": ((0, 1) + distinct[:, 1:] * (1, -1), "<f4"),
        "JOINTS_0": ((character.joints * (weights > 0))[vertices], "|u1"),
        "WEIGHTS_0": ((weights / weights.sum(axis=1, keepdims=True, dtype=float))[vertices], "<f4"),
    }
    return gl.Primitive(
        attributes=gl.Attributes(
            **{name: document.accessor(*stored, gl.ARRAY_BUFFER) for name, stored in attributes.items()}
        ),
        indices=document.accessor(indices.ravel(), "<u4", gl.ELEMENT_ARRAY_BUFFER),
        material=_add_material(
            document, f"Garment{material}" if material else "Skin", character.textures[material]
        ),
    )


def _add_material(document: _Document, name: str, texture: Float[np.ndarray, "side side 3"]) -> int:
    tree, png = document.tree, io.BytesIO()
    number = len(tree.materials)
    Image.fromarray((texture[::-1].clip(0, 1) * 255 + 0.5).astype(np.uint8)).save(png, "png")
    tree.images.append(gl.Image(name=name, mimeType="image/png", bufferView=document.view(png.getvalue())))
    tree.textures.append(gl.Texture(source=number))
    finish = gl.PbrMetallicRoughness(
        baseColorTexture=gl.TextureInfo(index=number), metallicFactor=0.0, roughnessFactor=0.8
    )
    tree.materials.append(gl.Material(name=name, pbrMetallicRoughness=finish, doubleSided=True))
    return number


def _add_animation(document: _Document, motion: Motion, name: str) -> None:
    cuts = motion.cuts[motion.cuts > 0]
    held = motion.times[cuts] - _CUT_STEP * np.diff(motion.times)[cuts - 1]
    times = np.concatenate([motion.times, held])
    # Times are stored in single precision, in which they must still increase.
    seconds, kept = np.unique((times - times[0]).astype(np.float32), return_index=True)
    keys, clock = motion.at(times[kept]), document.accessor(seconds)
    rotations = rot.align_signs(rot.normalize(keys.rotations))
    tracks = [(0, "translation", keys.root), *((j, "rotation", rotations[:, j]) for j in range(JOINT_COUNT))]
    animation = gl.Animation(name=name.encode(errors="replace").decode())
    for number, (joint, path, values) in enumerate(tracks):
        animation.samplers.append(gl.AnimationSampler(input=clock, output=document.accessor(values)))
        animation.channels.append(
            gl.AnimationChannel(sampler=number, target=gl.AnimationChannelTarget(node=joint, path=path))
        )
    document.tree.animations.append(animation)
