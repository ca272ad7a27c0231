"""Finds where the beacons are from their ranges to each other."""

from mdskf_ros.offline.survey.placement import aligned_survey
from mdskf_ros.offline.survey.result import Survey, SurveyedLink
from mdskf_ros.offline.survey.surveyor import survey

__all__ = ["Survey", "SurveyedLink", "aligned_survey", "survey"]
