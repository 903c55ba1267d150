"""One model that keeps learning from sensor data after the data is deleted."""
