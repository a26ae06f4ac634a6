## Statuses and causes

status-running = 진행 중
status-blocked = 막힘
status-compensating = 되돌리는 중
status-stuck = 멈춤
status-completed = 완료
status-compensated = 되돌림
status-resolved = 수동 종료
fault-no-connection = 연결할 수 없음
fault-timed-out = 시간 초과
fault-broken-connection = 연결 끊김
status-from = { $service }의 { $status } 응답
undo-of = { $step } 되돌리기
cause-refused = ‘{ $step }’ 거절됨
cause-failing = ‘{ $step }’ 계속 실패
cause-undo-refused = ‘{ $step }’ 되돌리기 거절됨
cause-undo-failing = ‘{ $step }’ 되돌리기 계속 실패
cause-slow = 실패는 없지만 지연됨
stop-paused = ‘{ $step }’ 단계에서 일시 중지됨
stop-out-of-time = ‘{ $step }’ 단계의 조치 기한이 지남
stop-undo-refused = ‘{ $step }’ 되돌리기가 거절됨
stop-no-way-back = ‘{ $step }’ 단계가 실패했지만 이미 되돌릴 수 없음
stop-reply-lacks = ‘{ $step }’ 응답에 { $values } 값이 없음
stop-reply-too-large = ‘{ $step }’ 응답이 너무 커서 읽을 수 없음
stop-needs = { $values } 값이 없어 ‘{ $step }’ 단계의 호출을 보낼 수 없음
stop-undo-by-hand = ‘{ $step }’ 단계는 수동으로 처리되어 수동으로 되돌려야 함
stop-keys-forgotten = 서비스에 ‘{ $step }’ 기록이 남아 있지 않을 수 있음
stop-payload-full = ‘{ $step }’ 응답의 { $values } 값이 페이로드 한도를 넘음
stop-undo-needs = { $values } 값이 없으면 되돌릴 수 없어 ‘{ $step }’ 단계를 시작하지 않음
stop-nothing-to-undo = ‘{ $step }’ 단계는 끝났지만 서비스에 되돌릴 기록이 없음
stop-no-service = { $values } 서비스를 등록한 노드가 없음
stop-unused-signal = 되돌리거나 종료한 워크플로에 ‘{ $values }’ 신호가 도착함

## The list

list-matching = ‘{ $typed }’ 검색 결과
list-none = 아직 워크플로가 없습니다
list-none-advice = ‘sagadesk init’으로 첫 플로를 만들고 서버를 다시 시작하세요. API로 워크플로를 시작하면 여기에 나타납니다.
list-no-match = 일치하는 워크플로가 없습니다
list-no-match-advice = 번호나 이메일 주소의 앞부분만 입력하거나 필터를 줄여 보세요.
list-show-all = 모든 워크플로 보기
filter-all = 전체
filter-any-flow = 모든 플로
filter-any-source = 모든 소스
filter-any-time = 전체 기간
filter-apply = 적용
column-workflow = 워크플로
column-status = 상태
column-where = 현재 위치
column-started = 시작
column-took = 소요 시간
page-first = ← 첫 페이지
page-next = 다음 페이지 →

## The plain answer

started-line = { $time } 시작 · { $age } 전 · { $flow } v{ $version }
answer-label = 현재 상황
headline-running = ‘{ $step }’ 단계를 진행하고 있습니다.
headline-refused = ‘{ $step }’ 요청이 거절되었습니다.
headline-failing = ‘{ $step }’ 단계가 아직 처리되지 않고 있습니다.
headline-undo-failing = 되돌리는 중이지만 ‘{ $step }’ 처리가 되지 않았습니다.
headline-compensating = 지금까지 처리한 내용을 되돌리고 있습니다.
headline-compensated = 진행되지 않았으며, 처리한 내용은 모두 되돌렸습니다.
headline-completed = 모두 완료되었습니다.
headline-completed-with-changes = 모든 단계가 끝났지만, 일부는 내용을 고치기 전에 처리되었습니다.
headline-cancelled = 취소되었습니다.
headline-cancelling = 취소되었으며, 아직 되돌리기는 시작하지 않았습니다.
headline-resolved = 담당자가 현재 상태 그대로 종료했습니다.
fact-pending = { $step }: 처리되지 않았습니다.
fact-in-doubt = { $step }: 아직 확인되지 않았습니다.
fact-failed = { $step }: 통과하지 못했습니다.
fact-done = { $step }: 완료되었습니다.
fact-undone = { $step }: 되돌렸습니다.
fact-lapsed = { $step }: 임시 확보 기한이 지났습니다.
sent-before-fix = ‘{ $step }’ 단계는 { $field } = { $sent } 값으로 처리되었습니다. 그 뒤에 바뀐 값: { $now }
remedy-no-service = { $service } 서비스를 등록한 노드가 없습니다. 설정의 ‘services’에 등록하거나, 새 이름을 쓰는 버전으로 워크플로를 옮기세요.
remedy-undo-needs = 단계의 응답에 그 값이 있다면 호출에 { $save } 설정을 추가하고, 그 버전으로 옮긴 뒤 재시도하세요. 아니라면 값을 직접 입력해 재시도하세요.
remedy-nothing-to-undo = 서비스에 이 단계의 기록이 없어 처리한 내용이 그대로 남아 있습니다. 직접 되돌린 뒤 수동 완료로 표시하세요.
remedy-payload-full = 단계는 끝났지만 그 값은 저장하지 않았습니다. 재시도하면 그 값 없이 진행하고, 더 작은 값을 입력할 수도 있습니다.
next-retry-then-undo = 자동으로 다시 시도합니다. { $time }까지 실패하면 모두 되돌립니다.
next-retry-then-stuck = 자동으로 다시 시도합니다. { $time }까지 실패하면 운영자의 조치를 기다립니다.
next-stuck = 운영자가 조치할 때까지 더 진행되지 않습니다.
next-confirm = 다시 보내기 전에 운영자가 서비스에 확인해야 합니다.
next-running = 자동으로 계속 진행됩니다.
next-ended = 더 진행될 일은 없습니다.
next-all-paused = sagadesk가 일시 중지된 동안에는 진행되지 않습니다.
next-no-service = 그 서비스를 등록한 노드가 생기면 계속 진행됩니다.
next-cancelling = 진행 중인 호출이 끝나면 되돌리기를 시작합니다.
next-unused-signal = 담당자가 이 신호를 처리한 뒤 케이스를 닫아야 합니다.
next-try = 다음 시도
time-left-to-fix = 남은 조치 시간
copy-for-customer = 고객 안내문 복사

## The timeline and the history

timeline = 타임라인
people = 담당자
no-undo = 되돌릴 수 없음
tries = { $count }회 시도
call-pending = 시작 전
call-running = 진행 중
call-failing = 실패 중
call-stopped = 멈춤
call-done = 완료
call-done-by-hand = 수동 처리
call-given-up = 중단
exchange-request = 요청
exchange-reply = 응답
exchange-error = 마지막 오류
exchange-key = 멱등 키
exchange-doubt = 결과 불확실
exchange-doubt-about = 앞선 시도가 적용되었을 수 있어, 같은 키와 같은 내용으로만 다시 보냅니다.
history = 이력
entry-started = { $actor }에서 시작했습니다.
entry-done = { $step }: 완료.
entry-undone = { $step }: 완료.
entry-failed = { $step }: 실패({ $error }).
entry-compensating = 되돌리기를 시작했습니다.
entry-stuck = 멈춤. { $stop }.
entry-completed = 모두 완료되었습니다.
entry-compensated = 모두 되돌렸습니다.
entry-retry = { $changes ->
        [0] { $actor } 님이 ‘{ $step }’ 단계를 다시 시도했습니다.
       *[other] { $actor } 님이 데이터를 고치고 ‘{ $step }’ 단계를 다시 시도했습니다.
    }
entry-pause = { $actor } 님이 일시 중지했습니다.
entry-compensate = { $actor } 님이 되돌리기를 요청했습니다.
entry-mark-done = { $actor } 님이 ‘{ $step }’ 단계를 수동 완료로 표시했습니다.
entry-resolve = { $actor } 님이 현재 상태 그대로 종료했습니다.
entry-not-applied = 결과가 불확실했던 호출이 적용되지 않았음을 확인했습니다.
entry-past-keys = 서비스에 키가 남아 있지 않더라도 보내도 된다고 확인했습니다.
entry-cancel = { $actor }에서 취소했습니다.
entry-unused-signal = { $actor }에서 ‘{ $step }’ 신호가 왔지만, 워크플로를 되돌리거나 종료해 사용하지 않았습니다.
no-value = (없음)
payload = 페이로드
payload-empty = 필드가 없습니다.
payload-more = 처음 100개 필드만 표시합니다. 전체 내용은 API로 볼 수 있습니다.
raw-json = JSON 원문
erase = 개인정보 삭제
erase-confirm = 영구 삭제
erase-will = 페이로드, 서비스의 응답, 메모, 이력과 감사 기록에 남은 사유와 변경 내용을 삭제합니다. 되돌릴 수 없습니다.
erase-keeps = 키와 누가 언제 무엇을 했는지는 남습니다. 아래 사유도 남으므로 고객 정보는 적지 마세요.
erased-line = 개인정보가 삭제되었습니다({ $time }).
done-erase = 개인정보를 삭제했습니다.
