"""A tracked robot crossing rubble, from a range image: after Kadous, Sammut and Sheh."""
