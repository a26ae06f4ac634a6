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
