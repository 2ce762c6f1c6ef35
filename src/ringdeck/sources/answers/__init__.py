"""Permission requests reach ringdeck here, from the hooks that hold them open."""
