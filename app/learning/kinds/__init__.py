"""Campaign kinds, a module each, whose `KIND` is a `learning.campaigns.Kind`."""
