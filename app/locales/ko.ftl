language-name = 한국어

## Every page

skip-to-page = 본문으로 건너뛰기
nav-label = 페이지
nav-workflows = 워크플로
nav-queue = 처리 대기열
nav-shop = 데모 상점 ↗
search-label = 검색
search-hint = 주문 번호, 이메일, 결제 ID…
live-on = 실시간
live-held = 목록 고정 중
live-still = { $time } 기준
live-stale = 연결 끊김 · { $time } 기준
times-in = { $zone } 기준 시각
theme-system = 자동
theme-light = 밝게
theme-dark = 어둡게
sign-out = 로그아웃
close = 닫기
cancel = 취소
copy = 복사
copied = 복사했습니다
now = 지금
not-shown = 페이지를 표시할 수 없습니다
go-home = 첫 페이지로 가기

## Times

date = { $month }월 { $day }일
date-with-year = { $year }년 { date }
length-ms = { $ms }ms
length-s = { $s }초
length-min = { $min }분
length-min-s = { $min }분 { $s }초
length-h-min = { $h }시간 { $min }분
length-d-h = { $d }일 { $h }시간
so-far = { $length }째
until = { $time }까지
period-1h = 최근 1시간
period-24h = 최근 24시간
period-7d = 최근 7일
period-30d = 최근 30일

## Getting in

sign-in = 로그인
field-name = 이름
field-password = 비밀번호
field-new-password = 비밀번호(8자 이상)
setup-title = 관리자 만들기
setup-about = 이 링크는 한 번만 쓸 수 있습니다. 다른 사용자는 관리자가 추가합니다.
setup-submit = 만들고 로그인
demo-welcome = 작은 상점에 주문이 들어오고, 그중 일부에 문제가 생깁니다. 맡을 역할을 고르세요.
demo-support = 주문이 어디까지 진행되었는지, 결제가 되었는지 고객에게 안내합니다.
demo-operator = 무엇이 왜 멈췄는지 확인하고, 고치거나 되돌립니다.
demo-manager = 무엇이 늦어지고 누가 맡고 있는지 살펴봅니다.
role-support = 고객 지원
role-operator = 운영자
role-manager = 매니저
role-admin = 관리자
role-service = 서비스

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
undo-of = ‘{ $step }’ 되돌리기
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
page-newest = ← 최신
page-older = 이전 기록 →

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
headline-resolved = 담당자가 현재 상태 그대로 종료했습니다.
fact-pending = { $step }: 처리되지 않았습니다.
fact-in-doubt = { $step }: 아직 확인되지 않았습니다.
fact-done = { $step }: 완료되었습니다.
fact-undone = { $step }: 되돌렸습니다.
next-retry-then-undo = 자동으로 다시 시도합니다. { $time }까지 실패하면 모두 되돌립니다.
next-retry-then-stuck = 자동으로 다시 시도합니다. { $time }까지 실패하면 운영자의 조치를 기다립니다.
next-stuck = 운영자가 조치할 때까지 더 진행되지 않습니다.
next-confirm = 다시 보내기 전에 운영자가 서비스에 확인해야 합니다.
next-running = 자동으로 계속 진행됩니다.
next-ended = 더 진행될 일은 없습니다.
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
no-value = (없음)
payload = 페이로드
payload-empty = 필드가 없습니다.
payload-more = 처음 100개 필드만 표시합니다. 전체 내용은 API로 볼 수 있습니다.
raw-json = JSON 원문

## Actions

actions-label = 조치
actions-unavailable = 그 외
offer-retry = 지금 재시도…
offer-fix = 고쳐서 재시도…
offer-mark-done = 수동 완료 처리…
offer-compensate = 되돌리기…
offer-pause = 일시 중지…
offer-resolve = 수동 종료…
dialog-retry = 지금 재시도
dialog-fix = 고쳐서 재시도
dialog-mark-done = 수동 완료 처리
dialog-compensate = 되돌리기
dialog-pause = 일시 중지
dialog-resolve = 수동 종료
confirm-retry = 재시도
confirm-fix = 저장하고 재시도
confirm-mark-done = 완료로 표시
confirm-stop-retries = 재시도 멈추기
confirm-compensate = 되돌리기
confirm-pause = 일시 중지
confirm-resolve = 종료하기
will-retry = ‘{ $step }’ 단계를 지금 다시 시도하고 조치 시간을 새로 셉니다. 끝난 단계는 반복하지 않습니다.
will-fix = 고친 내용을 저장한 뒤 ‘{ $step }’ 단계를 다시 시도합니다. 끝난 단계는 반복하지 않습니다.
will-go-on = ‘{ $step }’ 단계는 이미 끝나 다시 보내지 않습니다. 그다음부터 진행합니다.
will-confirm = 서비스에 키가 남아 있지 않을 수 있는데도 ‘{ $step }’ 호출을 보냅니다. 두 번 적용되거나 아무것도 되돌리지 못할 수 있으니 먼저 서비스에 확인하세요.
will-stop-retries = 같은 일이 두 번 처리되지 않도록 먼저 ‘{ $step }’ 재시도를 멈춥니다. 그다음 직접 처리하고 참조 번호를 입력합니다.
will-mark-done = 진행 중인 호출은 없습니다. 이제 ‘{ $step }’ 작업을 직접 처리하고 참조 번호를 입력하면 그다음부터 진행합니다.
will-compensate = 다음 순서로 실행합니다.
will-undo-nothing = 되돌릴 내용이 없습니다. 워크플로는 되돌림 상태로 끝납니다.
will-pause = 재시도와 기한이 모두 멈춥니다. 다시 조치할 때까지 멈춤 상태로 남습니다.
will-resolve = 아무것도 되돌리지 않고 종료합니다. 다음 내용은 그대로 남습니다.
will-resolve-clean = 워크플로를 종료합니다. 결제되었거나 잡혀 있거나 불확실한 것은 없습니다.
undo-by-hand = { $step }(수동 처리)
field-reason = 사유
field-reference = 참조 번호(환불 번호 등)
field-value-of = { $name } 값
fix-field = 필드
fix-before = 변경 전
fix-after = 변경 후
fix-raw-only = JSON 원문에서만 수정
fix-raw-whole = 페이로드 전체입니다. null로 바꾼 필드는 삭제됩니다.
fix-raw-patch = 페이로드가 커서, 바꿀 내용만 JSON 병합 패치로 입력합니다.
doubt-warning = 앞선 시도가 적용되었을 수 있습니다. 아니라고 확인하기 전에는 데이터를 바꿀 수 없고, 되돌릴 때 이 단계도 함께 되돌려야 합니다.
doubt-statement = 서비스에 확인한 결과, 적용되지 않았습니다.
last-action = 마지막 조치({ $actor }): “{ $reason }”
done-retry = 재시도를 기록했습니다.
done-pause = 일시 중지했습니다. 진행 중인 호출은 없습니다.
done-compensate = 되돌리기 요청을 기록했습니다.
done-mark-done = 수동 완료로 표시했습니다.
done-resolve = 워크플로를 종료했습니다.
why-not-ended = 이미 끝난 워크플로입니다.
why-not-nothing-failing = 실패 중인 호출이 없습니다.
why-not-not-stuck = 멈춘 상태가 아닙니다. 먼저 일시 중지하세요.
why-not-already-undoing = 이미 되돌리는 중입니다.
why-not-no-way-back = 되돌릴 수 없는 단계가 이미 끝났습니다.
why-not-maybe-no-way-back = 되돌릴 수 없는 단계가 적용되었을 수 있습니다.
why-not-by-hand = 수동으로 처리한 단계는 수동으로 되돌려야 합니다.

## Cases

case = 케이스
case-opened = 케이스 열림
case-closed = 케이스 닫힘
column-open-for = 경과 시간
column-escalation = 에스컬레이션
escalation-late-in = { $time } 후 지연
escalation-late-for = 지연 { $time }째
escalation-next = { $time } 후 { $team }에 이관
escalation-with = { $team } 담당 { $time }째
left-then-undo = { $time } 후 되돌림
left-then-stuck = { $time } 후 멈춤
queue-totals = 열린 케이스 { $open }건 · 실패 중이지만 아직 지연되지 않은 { $early }건
queue-empty = 사람이 처리할 일이 없습니다
queue-empty-advice = 워크플로가 처음 실패하거나, 멈추거나, 지연되면 여기에 나타납니다.
queue-more = { $count }건 더
queue-all-causes = ← 모든 원인
queue-retry = 재시도…

## Problems

problem-invalid-request = 요청이 올바르지 않습니다. ({ $detail })
problem-invalid-flow = 플로가 올바르지 않습니다. ({ $detail })
problem-invalid-name = 이름은 문자, 숫자, 공백과 - _ . @ + 로 1~64자여야 합니다.
problem-invalid-value = { $subject }의 새 값이 형식에 맞지 않습니다. 쉼표 없는 숫자나 true, false를 입력하세요. 형식을 바꾸려면 JSON 원문을 쓰세요.
problem-weak-password = 비밀번호는 8~256자여야 합니다.
problem-reason-needed = 나중에 읽을 사람을 위해 사유를 적어 주세요.
problem-values-needed = { $subject } 값이 있어야 진행할 수 있습니다.
problem-unauthenticated = 로그아웃되었습니다. 다시 로그인하세요.
problem-wrong-password = 이름 또는 비밀번호가 맞지 않습니다.
problem-spent-link = 이미 사용했거나 만료된 링크입니다. 로그인하거나, 서버를 다시 시작해 새 링크를 받으세요.
problem-forbidden = 현재 역할로는 할 수 없습니다. 아무것도 바뀌지 않았습니다.
problem-cross-site = 이 콘솔에서 보낸 양식이 아니어서 아무것도 바꾸지 않았습니다.
problem-not-found = 이 주소에는 아무것도 없습니다.
problem-method-not-allowed = 이 주소는 그런 요청을 받지 않습니다.
problem-name-taken = 이미 쓰고 있는 이름입니다.
problem-payload-differs = 이 키는 이미 다른 페이로드로 사용되었습니다.
problem-stale = 그사이 워크플로가 바뀌어 조치를 실행하지 않았습니다. 입력한 내용은 그대로 있으니, 다시 확인한 뒤 보내세요.
problem-not-applicable = 지금은 할 수 없습니다. { $subject }
problem-in-doubt = 앞선 시도가 적용되었을 수 있어 데이터를 바꿀 수 없습니다. 서비스에 확인하고, 적용되지 않았다면 확인란을 선택하세요.
problem-too-large = 한도({ $subject })를 넘었습니다.
problem-busy = 호출이 아직 진행 중이어서 아무것도 바꾸지 않았습니다. 잠시 후 다시 시도하세요.
problem-unavailable = sagadesk 또는 데이터베이스에 연결할 수 없습니다. 잠시 후 다시 시도하세요.
problem-internal = sagadesk 내부 오류입니다. 원인은 로그에 있습니다.
problem-past-keys = 컨슈머가 키를 보관하는 기간보다 오래된 메시지여서 한 번 더 처리될 수 있습니다. 그래도 보내려면 확인란을 선택하세요.
problem-not-open = 지금 상태에서는 할 수 없습니다. 다시 확인하세요.
problem-source-down = { $subject } 소스가 응답하지 않습니다. 잠시 후 다시 시도하세요.
