"""Mongolian suffixes: inflection in both scripts, and analysis into stem and suffixes."""
