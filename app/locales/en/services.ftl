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
service-will-pause = No call goes to this service, and the time to fix stops for every workflow that waits on it. Other services carry on. Holds go on lapsing, so a workflow with one is still cancelled before it lapses.
service-will-resume = The waiting calls go out again, and each time to fix goes on from where it stopped.
done-pause-service = The service is paused.
done-resume-service = The service is resumed.
all-is-paused = sagadesk is paused: no call goes out, and no deadline runs.
all-paused-by-restore = Its database was found restored from a dump at { $time }. Compare the open workflows with the services before you resume.
all-action-pause = Pause everything
all-action-resume = Resume everything
all-will-pause = No call goes to any service, and no deadline runs. New workflows and signals are stored, and wait. Holds go on lapsing at their services.
all-will-resume = Calls go out again, and deadlines go on from where they stopped. After a restore, first resolve each open workflow that went further than this database shows, or it may be repeated or undone.
done-pause-all = sagadesk is paused.
done-resume-all = sagadesk is resumed.
