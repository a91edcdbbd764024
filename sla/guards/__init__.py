"""Checks that a fact carries as data. The hook imports the matcher, so all but `editing` and `diffs` stay light."""
