"""Small pieces that pages and panels share."""
