"""What a sweep may say: the variables that iommulab acts on, checked and completed."""
