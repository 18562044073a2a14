"""No privacy: pool the files with pandas."""

from scripts.peers.job import FILES, bin_files, draw

draw(bin_files(FILES))
