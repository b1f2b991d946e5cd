"""Courses with known changes and errors."""

from mcigui.morphometry.course import Course, CourseVisit, Level
from mcigui.morphometry.measured import REGIONS

NAMES = (*REGIONS, "left_amygdala")


def course_of(months, log_ratios, sd=0.002):
    """Every region is alike, but the ventricles go the other way. `None` leaves a visit out."""

    def visit(time, log_ratio):
        if log_ratio is None:
            return CourseVisit(months=time, left_out="it is blurred")
        levels = {name: Level(log_ratio=log_ratio, sd=sd) for name in NAMES}
        levels["ventricles"] = Level(log_ratio=-log_ratio, sd=sd)
        return CourseVisit(months=time, levels=levels)

    visits = tuple(map(visit, months, log_ratios, strict=True))
    return Course(visits=visits, template_ml=dict.fromkeys(NAMES, 10.0))
