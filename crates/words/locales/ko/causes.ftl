## Causes

nav-causes = 원인
causes-about = 케이스를 열었거나 워크플로를 되돌린 원인, 최근순
causes-none = 아직 기록된 원인이 없습니다
causes-none-advice = 케이스를 열거나 워크플로를 되돌린 원인이 여기에 나타납니다.
cause-cancelled = 요청에 따른 취소
cause-lapsed = 임시 확보 기한 만료
cause-unexplained = 이유를 알 수 없는 되돌림
cause-history = 이 원인의 이력
runbook = 대응 안내서
novelty-new = 처음
novelty-back = 재발
cause-first-seen = 처음 발생
cause-last-seen = 마지막 발생
cause-queued = 대기열
cause-cases = 누적 케이스
cause-compensated = 되돌린 워크플로
cause-no-history = 아직 이력이 없습니다. 케이스가 열리거나 워크플로를 되돌리면 기록이 시작됩니다.
cause-episodes = 발생 이력
column-how-they-ended = 케이스가 끝난 방식
cause-endings = 케이스가 끝난 방식
cause-endings-about = 케이스가 닫히기 전 감사 기록의 마지막 작업 기준입니다.
cause-no-endings = 이 원인으로 닫힌 케이스가 없습니다.
cause-note-hint = 다음 담당자가 알아야 할 점은 무엇인가요?
cause-no-notes = 아직 메모가 없습니다.
cause-note-remove = 삭제
audit-remove-note = 메모 삭제
chart-times-seen = 발생 건수
chart-compensated-by-start = 되돌림(시작 시각 기준)
chart-compensated = { $count }건 되돌림
alert-refusal-share = 최근 { $source } 워크플로의 { $value }%가 거절되어 되돌려졌습니다.

## How cases ended

ended-how = { $all }건 중 { $count }건 { $how }
ended-count = { $how } { $count }건
ended-last-time = 지난번({ $date }): { $ended }.
ended-so-far = 이번에 닫힌 케이스: { $ended }.
ending-retry = 재시도 후 종료
ending-fix = 값 수정 후 종료
ending-compensate = 요청에 따라 되돌림
ending-mark-done = 수동 완료 처리 후 종료
ending-skip = 단계를 건너뛴 후 종료
ending-resolve = 수동 종결
ending-close = 케이스를 직접 닫음
ending-undone = 자동으로 되돌림
ending-by-itself = 조치 없이 종료
ending-unknown = 방식이 기록되지 않음
ending-open = 아직 열려 있음

## On other pages

others-queued = 원인이 같은 다른 { $shown }건
others-compensated = 같은 원인으로 되돌린 다른 { $shown }건
list-compensated-by = 한 원인으로 되돌린 워크플로
list-ran-step = ‘{ $step }’ 단계를 실행한 최근 워크플로
list-failed-step = ‘{ $step }’ 단계에서 실패가 있었던 최근 워크플로
