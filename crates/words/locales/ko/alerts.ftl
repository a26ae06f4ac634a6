## Alerts

alert-oldest-unpublished = { $source } 아웃박스에 { $value }째 전달되지 않은 메시지가 있습니다.
alert-slot-lag = { $source }의 복제 슬롯 때문에 디스크에 WAL { $value }가 쌓여 있습니다.
alert-relay-silent = { $source } 릴레이가 { $value }째 동작하지 않습니다.
alert-clean-up-silent = { $source } 아웃박스 정리 작업이 { $value }째 실행되지 않았습니다.
alert-outbox-down = { $source } 아웃박스를 읽을 수 없습니다.
alert-outbox-unfit = { $source } 아웃박스에 변경이 필요합니다.
alert-idempotency-unfit = { $source }의 키를 만료시킬 수 없습니다.
alert-watch-unfit = { $source } 워크플로의 관찰 설정에 변경이 필요합니다.
alert-idempotency-size = { $source } 멱등 테이블이 { $value }까지 커졌습니다.
alert-expiry-silent = { $source } 키 만료 작업이 { $value }째 실행되지 않았습니다.
alert-expired-keys = { $source }에 { $value } 전에 만료된 키가 남아 있습니다. 만료 작업이 멈췄습니다.
alert-idempotency-down = { $source } 멱등 테이블을 읽을 수 없습니다.
alert-stuck = 워크플로 { $value }건이 멈춰 있습니다.
alert-missing-service = { $source } 서비스를 등록한 노드가 없습니다. 기다리는 워크플로: { $value }건.
alert-oldest-stuck = { $value }째 멈춰 있는 워크플로가 있습니다.
alert-oldest-transaction = sagadesk 데이터베이스에 { $value }째 열려 있는 트랜잭션이 있습니다. 끝날 때까지 처리가 점점 느려집니다.
