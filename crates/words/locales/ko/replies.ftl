## Conditions and rules

condition-is = { $what } = { $values }
condition-is-not = { $what } ≠ { $values }
condition-above = { $what } > { $values }
condition-below = { $what } < { $values }
condition-present = { $what } 있음
condition-absent = { $what } 없음
condition-status = HTTP 상태
condition-header = { $name } 헤더
condition-and = { $first }, 그리고 { $second }
condition-or = { $first }, 또는 { $second }
condition-either = { $first } 또는 { $second }
runs-only-when = 이 단계는 다음 조건일 때만 실행합니다: { $condition }.
reply-done = 완료
reply-refused = 거절
reply-retry = 재시도
reply-unknown = 알 수 없음
reply-pending = 결과 대기
reply-stuck = 사람이 확인
rule-if = { $then } (조건: { $condition })
rule-otherwise = 그 밖에는 { $then }
ruling-of-call = 호출의 { $number }번 규칙으로 판정: { $rule }.
ruling-of-service = { $service } 서비스의 { $number }번 규칙으로 판정: { $rule }.
flow-only-if = 조건: { $condition }
flow-optional = 선택 단계
flow-polls = 최대 { $within } 동안 결과를 조회하며 기다림
flow-hears = 최대 { $within } 동안 { $signal } 신호를 기다림
flow-polls-and-hears = 최대 { $within } 동안 결과를 조회하며 { $signal } 신호를 기다림
flow-rules = 판정 규칙

## Answers that come later

entry-pending = { $step }: 접수됨. 결과는 나중에 옵니다.
entry-no-answer = { $step }: 기한 안에 결과가 오지 않았습니다.
entry-contrary-signal = { $actor }에서 온 ‘{ $step }’ 신호가 그 단계의 결과와 다릅니다. 서비스에 확인하세요.
stop-no-answer = ‘{ $call }’ 결과가 기한 안에 오지 않음
stop-unclear = ‘{ $call }’ 응답을 사람이 확인해야 함
stop-no-pending = ‘{ $call }’ 결과는 나중에 오지만 플로에 받을 방법이 없음
stop-contrary-signal = ‘{ $values }’ 신호가 앞선 결과를 뒤집거나 또 다른 처리를 알림
remedy-unclear = 타임라인에서 응답을 확인하세요. 규칙에 없는 응답이면 규칙을 추가하고 재시도합니다. 아니면 서비스에 확인한 뒤 데이터를 고치거나, 수동 완료 처리하거나, 되돌립니다.
remedy-no-pending = 호출에 “pending”을 추가하고 워크플로를 그 버전으로 옮긴 뒤 재시도하세요. 또는 서비스에 확인하고 수동 완료 처리하세요.
fact-answer-awaited = { $step }: 접수되었고 결과는 아직 알 수 없습니다.
headline-pending = ‘{ $step }’ 결과를 기다리고 있습니다.
next-answer-then-undo = 결과가 오면 이어서 진행합니다. { $time }까지 오지 않으면 모두 되돌립니다.
next-answer-then-stuck = 결과가 오면 이어서 진행합니다. { $time }까지 오지 않으면 운영자의 조치를 기다립니다.
will-wait-for-answer = ‘{ $step }’ 호출은 다시 보내지 않습니다. 결과를 처음부터 다시 기다립니다.
polls = { $count }회 조회
exchange-first-reply = 첫 응답
exchange-poll-error = 마지막 조회 오류
exchange-rule = 판정 규칙
exchange-when = 실행 조건

## Optional steps

offer-skip = 건너뛰기…
dialog-skip = 단계 건너뛰기
confirm-skip = 건너뛰기
will-skip = ‘{ $step }’ 단계 없이 계속 진행합니다. 이미 적용되었을 수 있고 되돌릴 수 있으면 먼저 되돌립니다.
done-skip = 단계를 건너뛰었습니다.
audit-skip = 단계 건너뛰기
entry-skip = { $actor } 님이 ‘{ $step }’ 단계를 건너뛰었습니다.
entry-gone-without = { $step }: 선택 단계여서 제외하고 진행했습니다.
why-not-not-optional = 현재 단계는 선택 단계가 아닙니다.
why-not-step-is-past = 이 수정은 이미 지난 단계와 남은 단계를 맞바꾸므로 둘 다 실행되거나 둘 다 빠집니다. 워크플로를 되돌리고 주문을 새로 시작하세요.
next-optional = 선택 단계입니다. { $time }까지 끝나지 않으면 제외하고 진행합니다.
headline-completed-without = 다음 단계를 제외하고 완료했습니다: { $steps }.

## Inbound

inbound-title = 수신
inbound-about = 웹훅과 브로커 토픽입니다. 건수는 최근 하루 기준입니다.
column-comes-from = 수신 경로
column-accepted = 접수
column-rejected = 검증 실패
column-not-taken = 미처리
column-why-kept = 남아 있는 이유
inbound-kept-title = 워크플로가 받지 않은 메시지
inbound-kept-more = 최근 메시지만 표시합니다. 전체는 API로 볼 수 있습니다.
inbound-no-workflow = { $flow } 플로에 이 키의 워크플로가 없습니다. { $time }까지 시작되면 전달됩니다.
inbound-unverified = 아직 검증되지 않았습니다. { $flow } 플로에서 이 키의 워크플로에 비교할 비밀 값이 없습니다.
inbound-body = 본문
inbound-will-discard = 메시지를 삭제하며 어떤 워크플로에도 전달되지 않습니다. 결제 알림일 수 있으니 먼저 처리하세요.
alert-inbound-unmatched = { $source } 수신 메시지 중 워크플로가 받지 않은 것이 { $value }건 있습니다.
alert-inbound-down = { $source } 수신 토픽을 읽을 수 없습니다.
