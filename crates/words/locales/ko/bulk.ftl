## Many at once

bulk-retry = 워크플로 { $shown }건 재시도
bulk-compensate = 워크플로 { $shown }건 되돌리기
bulk-will-retry = 각 워크플로에서 실패한 호출을 다시 시도하고, 조치 시간을 새로 시작합니다. 차례가 오기 전에 상태가 바뀐 건은 건너뜁니다.
bulk-will-compensate = 각 워크플로에서 끝난 단계를 역순으로 되돌립니다. 차례가 오기 전에 상태가 바뀐 건은 건너뜁니다.
bulk-will-skip = 건너뜁니다. { $why }
field-pace = 속도(막 복구된 서비스가 감당할 수 있을 만큼)
bulk-pace = 초당 { $pace }건, 모두 약 { $length }
bulk-running = 진행 중: { $left }건 남음(초당 { $pace }건)
bulk-finished = 완료
bulk-cancelled = { $actor } 님이 중단함
bulk-begun = { $actor } 님이 { $time }에 시작: ‘{ $reason }’
bulk-moved-on = 선택한 뒤에 상태가 바뀌었습니다.
bulk-cancel = 남은 작업 중단
bulk-will-cancel = 아직 차례가 오지 않은 건은 그대로 둡니다. 이미 처리한 건은 바뀌지 않습니다.
bulk-back = 대기열로 돌아가기
bulk-recent = 최근 일괄 작업
bulk-none = 아직 일괄 작업이 없습니다
bulk-none-advice = 처리 대기열에서 원인 전체나 선택한 항목을 한 번에 재시도하거나 되돌릴 수 있습니다.
done-cancel-bulk = 남은 작업을 중단했습니다.
result-done = 조치함
result-asked = 승인 대기
result-skipped = 건너뜀
result-cancelled = 중단됨
result-waiting = 차례 대기
column-result = 결과
column-status-now = 현재 상태
bulk-held-back = 담당자가 일시 중지했거나 승인을 기다리고 있어 제외되는 워크플로: { $count }건
bulk-pending = 모두 조치했습니다. 응답 대기: { $count }건
bulk-finished-with-failures = 끝났습니다. 다시 실패: { $count }건
outcome-went-on = { $action ->
        [compensate] 되돌림
        [move] 옮김
       *[retry] 진행됨
    }
outcome-failed-again = { $action ->
        [compensate] 되돌리기 실패
       *[retry] 다시 실패
    }
outcome-pending = 응답 대기
