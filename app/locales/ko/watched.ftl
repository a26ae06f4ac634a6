## Workflows that something else runs

first-seen = 처음 확인
first-seen-line = { $time } 처음 확인 · { $age } 전 · { $source }의 { $flow }
watched-line = { $time } 시작 · { $age } 전 · { $source }의 { $flow }
headline-deleted = 끝나기 전에 행이 삭제되었습니다.
headline-as-is = 테이블의 값은 ‘{ $says }’이며, 매핑에 없는 값입니다.
fact-cleared = { $step }: 처리되지 않았거나 되돌렸습니다.
next-event = 이벤트가 도착하면 이어서 진행됩니다. 바로 앞의 메시지를 다시 보내면 해결될 수 있습니다.
stop-runner-stopped = 러너가 ‘{ $step }’ 단계에서 멈춤
stop-missing = { $values } 이벤트가 오지 않음
exchange-unseen = 다른 시스템이 보내는 호출이어서 요청과 응답은 알 수 없습니다.
will-retry-row = 행을 러너에 돌려주어 ‘{ $step }’ 단계를 다시 시도하게 합니다.
entry-began = 시작했습니다.
entry-first-seen = 처음 확인했습니다. 소스에는 시각 기록이 없습니다.
entry-deleted = 행이 삭제되었습니다.
entry-closed = 현재 상태 그대로 종료되었습니다.
why-not-only-watched = 관찰만 하는 소스입니다.
why-not-not-offered = 이 소스에는 없는 조치입니다.
why-not-runner-has-it = 러너가 처리 중일 수 있어, 멈춘 행에만 조치할 수 있습니다.
why-not-unmapped = 매핑에 없는 단계 또는 상태 값입니다.
alert-watch-down = { $source }의 워크플로를 읽을 수 없어, 표시된 내용이 최신이 아닙니다.
