"""The page of a lab's check on its own scans."""

from importlib.metadata import version

from mcigui.core.options import DISCLAIMER
from mcigui.report.pages import render_page
from mcigui.results import reliability
from mcigui.results.reliability import Reliability
from mcigui.stats.visit_order import MIN_PEOPLE_TO_RESAMPLE


def reliability_page(found: Reliability) -> bytes:
    methods = (
        f"Change was measured with mcigui {version('mcigui')}. Each scan was paired with the "
        "person's next if that was a rescan. Intervals were those estimated from each person's own "
        "scans, before any lab's errors. The order of every two visits further apart counted as "
        "told if the hippocampi or the brain had shrunk, or the ventricles had grown. Its interval "
        "is from a BCa bootstrap of people or, with fewer than "
        f"{MIN_PEOPLE_TO_RESAMPLE} people or no variation among them, is Clopper and Pearson's on "
        "the number of people. Failed and rejected subjects were left out."
    )
    return render_page(
        reliability.PAGE,
        "reliability.html",
        title="Reliability on your scans",
        found=found,
        rescan_headings=reliability.RESCAN_HEADINGS,
        order_headings=reliability.ORDER_HEADINGS,
        published_rescans=reliability.PUBLISHED_RESCANS,
        published_order=reliability.PUBLISHED_ORDER,
        methods=methods,
        disclaimer=DISCLAIMER,
    )
