"""The models under rules/, and the methods that learn and run them."""
