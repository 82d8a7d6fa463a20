"""Results for people: words, figures, sounds and the pages that hold them."""
