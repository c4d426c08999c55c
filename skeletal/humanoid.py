"""Finding the parts of a human in any skeleton, by its shape, so that its names may be any."""

import re
from itertools import combinations, pairwise

import numpy as np
from jaxtyping import Float

from skeletal import rotations as rot
from skeletal import skeleton
from skeletal.bvh import BvhClip
from skeletal.errors import InputError

_SPINE = ("Spine", "Spine1", "Spine2", "Spine3")
_SPINE_HEIGHTS = np.array([0.15, 0.33, 0.52, 0.72])  # as fractions of the way from hips to neck
_FINGER_WORDS = ("thumb", "index", "mid", "ring", "pinky|little")
_MAX_LIMB_NODES = 24


class _Tree:
    """A clip's hierarchy, with every node's place in a sample of its frames."""

    def __init__(self, clip: BvhClip, positions: Float[np.ndarray, "frames nodes 3"]) -> None:
        self.names, self.is_end, self.parents = clip.names, clip.is_end, clip.parents
        self.positions = positions[:: len(positions) // 200 + 1]
        self.paths = [[0]]
        self.reach = np.zeros(len(clip.parents))
        """The length of bone between the root and each node."""
        for node, parent in enumerate(clip.parents[1:], start=1):
            self.paths.append([*self.paths[parent], node])
            self.reach[node] = self.reach[parent] + self.distance(parent, node)
        self.leaves = [node for node in range(len(clip.parents)) if node not in clip.parents]

    def distance(self, a: int, b: int) -> float:
        return float(np.median(np.linalg.norm(self.positions[:, a] - self.positions[:, b], axis=-1)))

    def fork(self, a: int, b: int) -> int:
        return max(set(self.paths[a]) & set(self.paths[b]))

    def below(self, top: int, bottom: int) -> list[int]:
        """The nodes after `top` down to `bottom`."""
        return self.paths[bottom][len(self.paths[top]) :]

    def leaves_under(self, node: int) -> list[int]:
        return [leaf for leaf in self.leaves if leaf != node and node in self.paths[leaf]]


def find_joints(clip: BvhClip, positions: Float[np.ndarray, "frames nodes 3"]) -> dict[str, int]:
    """The node of `clip` for each of our joints that it has; a key ending in 4 is a finger's tip."""
    if set(skeleton.NAMES) <= set(clip.names):
        return {name: clip.names.index(name) for name in skeleton.NAMES}
    tree = _Tree(clip, positions)
    arm_tips, leg_tips = _limb_tips(tree)
    chest, crotch = tree.fork(*arm_tips), tree.fork(*leg_tips)
    legs = [_leg(tree, tree.below(crotch, tip)) for tip in leg_tips]
    size = tree.reach[legs[0]["Foot"]] - tree.reach[legs[0]["UpLeg"]]
    arms = [_arm(tree, tree.below(chest, tip), size) for tip in arm_tips]

    def across(pair: list[dict[str, int]], name: str) -> rot.Vectors:
        return tree.positions[:, pair[0][name]] - tree.positions[:, pair[1][name]]

    if not _first_is_left(tree, legs, np.cross(across(legs, "UpLeg"), _upward(tree, legs, arms)), size):
        legs.reverse()
    if np.sum(across(arms, "Arm") * across(legs, "UpLeg")) < 0:
        arms.reverse()
    joints = {"Hips": crotch} | _trunk(tree, tree.fork(chest, crotch), chest, arm_tips, size)
    for side, arm, leg in zip(skeleton.SIDES, arms, legs, strict=True):
        joints |= {side + name: node for name, node in (arm | leg | _fingers(tree, arm["Hand"])).items()}
    return joints


def _limb_tips(tree: _Tree) -> tuple[tuple[int, int], tuple[int, int]]:
    """The ends of the arms and of the legs: the two longest pairs of equal branches."""
    branches: list[tuple[float, int]] = []
    taken = {0}
    for _ in range(min(8, len(tree.leaves))):
        length, tip = max(
            (tree.reach[leaf] - tree.reach[max(taken.intersection(tree.paths[leaf]))], leaf)
            for leaf in tree.leaves
        )
        branches += [(length, tip)] * bool(length > 0)
        taken.update(tree.paths[tip])

    def pair_length(pair: tuple[int, int]) -> float:
        short, long = sorted(tree.reach[list(pair)] - tree.reach[tree.fork(*pair)])
        counts = [len(tree.below(tree.fork(*pair), tip)) for tip in pair]
        twins = 3 <= min(counts) <= max(counts) <= _MAX_LIMB_NODES and max(counts) - min(counts) <= 1
        return short - 3 * (long - short) if twins else 0.0

    pairs = [pair for pair in combinations([tip for _, tip in branches], 2) if pair_length(pair) > 0]
    options = [
        (arms, legs)
        for arms in pairs
        for legs in pairs
        if tree.reach[tree.fork(*arms)] > tree.reach[tree.fork(*legs)]
        and not any(tree.fork(*arms) in tree.paths[tip] for tip in legs)
    ]
    if not options:
        raise InputError("not a humanoid skeleton: it needs a spine, two arms and two legs")
    return max(options, key=lambda option: pair_length(option[0]) + pair_length(option[1]))


def _two_bones(tree: _Tree, chain: list[int], end_words: str, lengths: tuple[float, ...]) -> tuple[int, ...]:
    """The three nodes of `chain` that bound a limb's two long bones.

    A wrist or ankle that is named as one settles it; otherwise the best fit to `lengths`,
    those of the two bones and of what lies beyond them.
    """
    tiny = 0.02 * lengths[0]
    off_centre = [node for node in chain if tree.reach[node] - tree.reach[tree.parents[chain[0]]] > tiny]
    chain = [node for node in off_centre if not re.search("twist|roll", tree.names[node], re.IGNORECASE)]
    # Of nodes in one place, the last is the one that turns the bone.
    apart = [a for a, b in pairwise(chain) if tree.reach[b] - tree.reach[a] > tiny] + chain[-1:]
    if len(apart) < 3:
        raise InputError("not a humanoid skeleton: a limb has no elbow or knee")
    for node in chain:
        above = [other for other in apart if other < node]
        if len(above) >= 2 and re.search(end_words, tree.names[node], re.IGNORECASE):
            return (*above[-2:], node)

    def misfit(nodes: tuple[int, ...]) -> float:
        found = np.diff(tree.reach[[*nodes, chain[-1]]]) / lengths[0]
        skipped = apart.index(nodes[-1]) - apart.index(nodes[0]) - 2
        return float(np.square(found - np.divide(lengths, lengths[0])) @ (1, 1, 0.25) + 0.1 * skipped)

    return min(combinations(apart, 3), key=misfit)


def _leg(tree: _Tree, chain: list[int]) -> dict[str, int]:
    length = tree.reach[chain[-1]] - tree.reach[chain[0]]
    hip, knee, ankle = _two_bones(tree, chain, "foot|ankle", (0.4 * length, 0.4 * length, 0.15 * length))
    leg = {"UpLeg": hip, "Leg": knee, "Foot": ankle}
    toes = [node for node in tree.below(ankle, chain[-1]) if not tree.is_end[node]]
    if toes:
        leg["ToeBase"] = min(toes, key=lambda toe: abs(tree.distance(ankle, toe) - 0.14 * length))
    return leg


def _arm(tree: _Tree, chain: list[int], size: float) -> dict[str, int]:
    shoulder, elbow, wrist = _two_bones(tree, chain, "hand|wrist", (0.33 * size, 0.3 * size, 0.16 * size))
    arm = {"Arm": shoulder, "ForeArm": elbow, "Hand": wrist}
    return arm if shoulder == chain[0] else arm | {"Shoulder": tree.parents[shoulder]}


def _upward(tree: _Tree, legs: list[dict[str, int]], arms: list[dict[str, int]]) -> rot.Vectors:
    shoulders, hips = [arm["Arm"] for arm in arms], [leg["UpLeg"] for leg in legs]
    return (tree.positions[:, shoulders] - tree.positions[:, hips]).sum(axis=1)


def _first_is_left(tree: _Tree, legs: list[dict[str, int]], forward: rot.Vectors, size: float) -> bool:
    """Knees bend forwards and toes point forwards. Names, which some cameras mirror, only break a tie."""
    evidence = 0.01 if re.search(r"left|(?<![a-z])l|l$", tree.names[legs[0]["UpLeg"]].lower()) else -0.01
    for leg in legs:
        hip, knee, ankle = (tree.positions[:, leg[name]] for name in ("UpLeg", "Leg", "Foot"))
        ahead = 2 * knee - hip - ankle
        for tip in tree.leaves_under(leg["Foot"])[:1]:
            ahead = ahead + tree.positions[:, tip] - ankle
        evidence += np.mean(np.sum(ahead * rot.normalize(forward), axis=-1)) / size
    return evidence > 0


def _trunk(tree: _Tree, hips: int, chest: int, arm_tips: tuple[int, int], size: float) -> dict[str, int]:
    arm_roots = {tree.below(chest, tip)[0] for tip in arm_tips}
    tops = [leaf for leaf in tree.leaves_under(chest) if not arm_roots.intersection(tree.paths[leaf])]
    named = [leaf for leaf in tops if any("head" in tree.names[node].lower() for node in tree.paths[leaf])]
    neck = tree.below(chest, max(named or tops, key=tree.reach.__getitem__)) if tops else []
    joints = _neck(tree, neck, size)
    spine = tree.below(hips, chest)
    heights = tree.reach[spine] - tree.reach[hips]
    heights = heights / max(tree.reach[neck[0] if neck else chest] - tree.reach[hips], 1e-9)
    count = min(len(spine), len(_SPINE))
    # The chest carries the arms, so it is always kept.
    nodes, slots = min(
        (
            ([*nodes, len(spine) - 1], list(slots))
            for nodes in combinations(range(len(spine) - 1)[-_MAX_LIMB_NODES:], count - 1)
            for slots in combinations(range(len(_SPINE)), count)
        ),
        key=lambda choice: np.square(heights[choice[0]] - _SPINE_HEIGHTS[choice[1]]).sum(),
    )
    return joints | {_SPINE[slot]: spine[node] for node, slot in zip(nodes, slots, strict=True)}


def _neck(tree: _Tree, chain: list[int], size: float) -> dict[str, int]:
    nodes = [node for node in chain if not tree.is_end[node]]
    if not nodes:
        return {}
    named = [node for node in nodes if "head" in tree.names[node].lower()]
    long_enough = [node for node in nodes if tree.reach[chain[-1]] - tree.reach[node] > 0.05 * size]
    head = named[0] if named else (long_enough or nodes)[-1]
    neck = nodes[: nodes.index(head)]
    return dict(zip(("Neck", "Neck1"), neck[:1] + neck[1:][-1:], strict=False)) | {"Head": head}


def _fingers(tree: _Tree, hand: int) -> dict[str, int]:
    chains = [chain for tip in tree.leaves_under(hand) if len(chain := tree.below(hand, tip)) >= 4]
    by_finger = {
        finger: chain
        for finger, word in zip(skeleton.FINGER_NAMES, _FINGER_WORDS, strict=True)
        for chain in chains
        if re.search(word, tree.names[chain[-3]], re.IGNORECASE)
    }
    if len(chains) == 5 and len(by_finger) < 5:
        thumb = max(chains, key=lambda chain: sum(tree.distance(chain[-3], other[-3]) for other in chains))
        chains.sort(key=lambda chain: tree.distance(chain[-4], thumb[-3]) * (chain is not thumb))
        by_finger = dict(zip(skeleton.FINGER_NAMES, chains, strict=True))
    joints: dict[str, int] = {}
    for finger, chain in by_finger.items():
        # Some rigs begin with a bone inside the palm, and some end with a joint at the tip.
        along = (tree.reach[chain[:-3]] - tree.reach[hand]) / (tree.reach[chain[-1]] - tree.reach[hand])
        first = int(np.argmin(np.abs(along - (0.3 if finger == "Thumb" else 0.52))))
        joints |= {f"Hand{finger}{bone + 1}": chain[first + bone] for bone in range(4)}
    return joints
