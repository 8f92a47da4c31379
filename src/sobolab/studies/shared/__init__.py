"""Code shared by the studies: settings, report descriptions, claims, graphs and worst cases."""
