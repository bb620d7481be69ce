"""The fixtures of the report's tests."""

from support.browser import browser, page

__all__ = ["browser", "page"]
