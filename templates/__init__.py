"""Jinja templates of all the C that fastgen writes."""
