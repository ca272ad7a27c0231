"""What mds, gram_kf and ekf share: a distance matrix from real input, and how far to trust its map."""
