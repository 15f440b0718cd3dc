"""Kilnsim: an SSD architecture simulator for mobile and hybrid flash storage."""
