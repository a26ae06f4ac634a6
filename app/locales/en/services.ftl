## Services

nav-services = Services
services-about = During an outage, pause the service. Its workflows then wait, instead of running out of time.
services-none = No services yet
services-none-advice = Declare those that your flows call under “services” in the configuration.
column-service = Service
column-waiting = Calls waiting
column-failing = Of them, failing
service-fine = No failures
service-failing = Calls failing
service-paused = Paused
service-is-paused = Calls to { $service } are paused.
service-paused-by = By { $actor } at { $time }: “{ $reason }”
service-action-pause = Pause
service-action-resume = Resume
service-will-pause = No call goes to this service, and the time to fix stops for every workflow that waits on it. Other services carry on.
service-will-resume = The waiting calls go out again, and each time to fix goes on from where it stopped.
done-pause-service = The service is paused.
done-resume-service = The service is resumed.
