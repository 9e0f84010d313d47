"""The runtime reader: Mono's own structures, from memory reads alone. It never calls into the process."""
