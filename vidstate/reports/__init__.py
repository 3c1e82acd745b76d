"""Reports: single HTML files that open offline. Each has one module here and one template."""
