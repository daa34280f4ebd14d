from dataclasses import replace

import pytest

from homolog.engine.registration.plan import PRESETS, Scales, for_gap, for_mending, plan_for, with_iterations
from homolog.engine.settings import RegistrationSettings

FINE_MESH = Scales(girth=10, longest_side=20, edge_length=0.001)


def plan(scales=FINE_MESH, **choices):
    return plan_for(RegistrationSettings(**choices), scales)


def sigmas(plan):
    return [stage.sigma for stage in plan.stages]


def test_a_fine_mesh_gets_the_whole_preset_and_a_coarse_one_wider_kernels():
    assert sigmas(plan()) == sigmas(PRESETS["default"])
    coarse = plan(replace(FINE_MESH, edge_length=1))
    assert sigmas(coarse) == sigmas(plan())[:3]
    assert coarse.widths[0] > 1.5 * plan().widths[0]


def test_the_users_lengths_are_of_the_target():
    chosen = plan(sigma="2%", widths=("10%", 0.5))
    assert (sigmas(chosen)[-1], *chosen.widths) == pytest.approx((0.04, 0.05, 0.2))
    assert min(sigmas(chosen)[:-1]) > 0.05


def test_the_papers_lengths_are_in_file_units_whatever_the_gap():
    paper = for_gap(plan(preset="paper"), 5)
    assert (*sigmas(paper), *paper.widths) == pytest.approx((0.02, 0.01, 0.02, 0.05, 0.1))
    assert for_mending(paper, -1, 0, 100) is None


def test_stages_span_the_gap_and_no_more():
    assert sigmas(for_gap(plan(), 0)) == sigmas(plan())[-1:]
    assert sigmas(for_gap(plan(), 0.068))[0] == 0.07
    assert sigmas(for_gap(plan(), 1.2))[0] >= 0.4


def test_nearest_points_lead_across_a_small_gap_and_to_a_fragment():
    near, broken = for_gap(plan(), 0.06), for_gap(plan(replace(FINE_MESH, partial=True)), 0.8)
    assert [stage.sigma for stage in near.stages if not stage.nearest] == sigmas(plan())[-1:]
    assert [stage.sigma for stage in broken.stages if not stage.nearest] == sigmas(plan())[-2:]
    assert (near.boundary_weight, broken.boundary_weight) == (0.5, 0)


def test_far_landmarks_lead_with_stiffness():
    near, far = (plan(replace(FINE_MESH, landmark_gap=gap)) for gap in (0.1, 0.2))
    assert (len(far.stages), far.stages[0].steps) == (len(near.stages) + 1, 4)
    assert far.stages[0].stiffness > near.stages[0].stiffness


@pytest.mark.parametrize("count", [0, 1, 7, 500])
def test_iterations_are_shared_out_exactly(count):
    assert sum(stage.iterations for stage in with_iterations(plan(), count).stages) == count


def test_mending_doubles_the_steps_until_the_limit():
    assert for_mending(plan(), 0.3, 0, 100) is None
    assert for_mending(plan(), 0.3, 0.1, 100) is not None
    steps, mending = [], plan()
    while mending := for_mending(mending, -0.1, 0, 100):
        steps.append(mending.stages[-1].steps)
    assert steps == [2, 4, 8, 16]


def test_only_a_long_way_takes_more_than_one_step():
    assert [{stage.steps for stage in for_gap(plan(), gap).stages} for gap in (0.03, 0.1, 0.3)] == [{1}, {1}, {2}]
