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
service-will-pause = 이 서비스로 호출을 보내지 않고, 이를 기다리는 모든 워크플로의 조치 시간을 멈춥니다. 다른 서비스는 그대로 동작합니다. 임시 확보 기한은 계속 흐르므로, 임시 확보가 있는 워크플로는 기한 전에 취소됩니다.
service-will-resume = 대기 중인 호출을 다시 보내고, 조치 시간은 멈춘 지점부터 다시 흐릅니다.
done-pause-service = 서비스를 일시 중지했습니다.
done-resume-service = 서비스를 재개했습니다.
all-is-paused = sagadesk가 일시 중지되어 호출을 보내지 않고 기한도 흐르지 않습니다.
all-paused-by-restore = { $time }에 데이터베이스가 덤프에서 복원된 것을 확인했습니다. 재개하기 전에 진행 중인 워크플로를 서비스의 기록과 비교하세요.
all-action-pause = 전체 일시 중지
all-action-resume = 전체 재개
all-will-pause = 어떤 서비스로도 호출을 보내지 않고 모든 기한을 멈춥니다. 새 워크플로와 신호는 저장한 채 기다립니다. 서비스의 임시 확보 기한은 계속 흐릅니다.
all-will-resume = 호출을 다시 보내고 기한은 멈춘 지점부터 다시 흐릅니다. 복원한 뒤라면 이 데이터베이스보다 더 진행되었던 워크플로를 먼저 수동 종료하세요. 그러지 않으면 반복되거나 되돌려질 수 있습니다.
done-pause-all = sagadesk를 일시 중지했습니다.
done-resume-all = sagadesk를 재개했습니다.
