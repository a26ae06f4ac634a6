## Idempotency keys

nav-idempotency = 멱등 키
column-keys = 키 수
column-growth = 하루 증가량
column-expired = 만료 후 남은 키
column-expiry = 만료 작업
column-step = 단계
keys-of = { $source } 멱등 키
keys-none = 연결된 멱등 테이블이 없습니다
keys-none-advice = ‘sagadesk sql’로 서비스 데이터베이스에 테이블을 만든 뒤, sagadesk.yaml에 그 데이터베이스를 적으세요.
keys-hung = 너무 오래 처리 중인 키
keys-hung-count = { $count }건 멈춤
key-look-up = 조회
key-not-found = 어느 소스에도 이 키가 없습니다. 사용된 적이 없거나, 해제 또는 만료되었습니다.
key-not-known = 응답하지 않은 소스가 있어 이 키의 사용 여부를 알 수 없습니다. 나머지 소스에는 없습니다.
key-running = 처리 중
key-hung = 멈춤
key-stored = 응답 저장됨
key-since = 처리 시작
key-expires = 보관 기한
key-reply = 저장된 응답
key-release = 해제
key-release-will = 선점 기록을 지우므로, 이 키로 오는 다음 호출이 작업을 수행합니다. 첫 호출에서 결제 같은 작업이 이미 이루어졌다면 두 번 처리됩니다. 먼저 서비스에 확인하세요.
key-release-reference = 확인한 근거(참조 번호)
kept-until = { $date }까지 보관
done-release = 키를 해제했습니다.
