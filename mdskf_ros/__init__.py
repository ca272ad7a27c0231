"""Range-only localization. The Python API is in `mdskf_ros.core`."""

from pkgutil import extend_path

# rosidl generates `mdskf_ros.msg` in another folder of the same name.
__path__ = extend_path(__path__, __name__)
