"""What a person does with each page, for `view/test_view_browser.py` to play in a browser."""
