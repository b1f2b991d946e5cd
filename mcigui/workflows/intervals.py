"""Set a result's intervals by a lab's own rescans."""

from dataclasses import replace

from mcigui.morphometry.rescan_errors import RescanErrors
from mcigui.results.result import Result


def with_errors(result: Result, errors: RescanErrors | None) -> Result:
    """`None` gives the usual intervals back. It needs no scan, so a saved result can be updated."""
    if result.course is None:
        return result
    course = result.course.model_copy(update={"error_factors": {}})
    if errors:
        course = errors.applied_to(course)
    names = list(result.visits)
    change = course.change(names.index("baseline"), names.index("followup"))
    return replace(result, course=course, change=change, errors=errors)
