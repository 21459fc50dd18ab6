# `mail` and `sendmail`, for guard's rules.
from_debian bsd-mailx msmtp-mta
