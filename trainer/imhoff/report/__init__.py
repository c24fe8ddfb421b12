"""The training report: one HTML file that loads nothing."""

from imhoff.report.page import render_report

__all__ = ["render_report"]
