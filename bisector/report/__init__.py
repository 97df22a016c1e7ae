"""A finished record as sentences, text, Markdown, HTML, XML and plots. Nothing here decides, or touches a file."""
