from pkgutil import resolve_name

from benchmarks.accuracy import ablation


def test_every_correction_names_a_part_of_the_estimator_and_its_cases():
    for correction in ablation.CORRECTIONS:
        assert resolve_name(f"shiftmon.shift.{correction.target}") != correction.without
    assert {correction.cases for correction in ablation.CORRECTIONS} == set(ablation.CASES)
