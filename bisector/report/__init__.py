"""A journal's contents as a result, text, Markdown, HTML, XML and plots. Nothing here touches a file."""
