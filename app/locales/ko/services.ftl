## Services

nav-services = 서비스
services-about = 장애가 나면 서비스를 일시 중지하세요. 워크플로가 조치 시간을 넘기지 않고 기다립니다.
services-none = 아직 서비스가 없습니다
services-none-advice = 플로가 호출하는 서비스를 설정 파일의 ‘services’에 등록하세요.
column-service = 서비스
column-waiting = 대기 중인 호출
column-failing = 그중 실패
service-fine = 실패 없음
service-failing = 호출 실패 중
service-paused = 일시 중지됨
service-is-paused = { $service } 호출이 일시 중지되었습니다.
service-paused-by = { $actor } 님, { $time }: ‘{ $reason }’
service-action-pause = 일시 중지
service-action-resume = 재개
service-will-pause = 이 서비스로 호출을 보내지 않고, 이를 기다리는 모든 워크플로의 조치 시간을 멈춥니다. 다른 서비스는 그대로 동작합니다.
service-will-resume = 대기 중인 호출을 다시 보내고, 조치 시간은 멈춘 지점부터 다시 흐릅니다.
done-pause-service = 서비스를 일시 중지했습니다.
done-resume-service = 서비스를 재개했습니다.
