"""Views, which cover a device's keys with a request or a menu."""
