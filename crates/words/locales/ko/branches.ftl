kind-for-each = 항목별 실행
kind-parallel = 동시 실행
kind-flow = 하위 흐름

branches-summary = { $troubles ->
        [0] 분기 { $count }개
       *[other] 분기 { $count }개 중 { $troubles }개 지연
    }
branches-more = 외 { $count }개
branch-done = 처리됨
branch-of = 상위 워크플로로 이동
branch-open = 분기 열기

fact-tally = { $step }: { $count }건 중 { $done }건 완료.
fact-running = { $step }: 진행 중.
headline-branch = { $name }: { $trouble }.
headline-resting = 이 분기는 처리를 마쳤습니다.
headline-completed-in-part = 완료되었지만 일부 분기는 작업을 다 하지 않았습니다.
next-resting = 나머지 단계가 끝나기를 기다리며, 그 단계가 실패하면 되돌립니다.
next-told-to-wait = 전체 워크플로가 일시 중지되거나 멈춰 있는 동안에는 호출하지 않습니다.
next-branch-stuck = 다른 분기는 계속 진행됩니다. 멈춘 분기를 운영자가 조치해야 이 단계가 끝납니다.
next-branch-failing = 다른 분기는 계속 진행되고, 실패한 분기는 다시 시도합니다.

entry-branch-started = 분기를 시작했습니다.
entry-branch-failed = { $branch } 분기가 되돌리기를 시작했습니다.
entry-branch-left-out = { $branch } 분기를 제외했습니다.
stop-no-list = ‘{ $step }’ 단계를 시작할 수 없음: { $values } 값이 1,000개 이하의 목록이 아님

why-not-in-branch = 분기가 진행 중입니다. 해당 분기를 열어 조치하세요.
why-not-whole-workflow = 분기에서는 할 수 없습니다. 전체 워크플로에서 조치하세요.
why-not-branch-is-done = 이 분기는 처리를 마치고 나머지 단계를 기다리고 있습니다.
why-not-branch-is-paused = 진행을 막고 있는 분기가 일시 중지되어 있습니다. 그 분기에서 재시도하세요.
will-retry-branches = ‘{ $step }’ 단계에서 실패하거나 멈춘 분기를 지금 다시 시도하고, 전체 워크플로의 일시 중지를 풉니다. 따로 일시 중지한 분기는 그대로 둡니다.
will-go-without-branches = ‘{ $step }’ 단계에서 되돌린 분기를 제외하고 계속 진행합니다.
will-skip-in-branch = 이 분기의 ‘{ $step }’ 단계 없이 계속 진행합니다. 그 단계가 선택 단계가 아니면 분기 전체를 되돌리고 제외합니다.
will-compensate-whole = 이 분기와 다른 분기, 그 앞 단계까지 전체 워크플로를 되돌립니다. 이 분기에서는 다음을 실행합니다.

flow-here-now = 현재 { $count }건
flow-usual = 보통 { $time }
flow-failed = 최근 끝난 { $runs }건 중 { $failed }건 실패 발생
list-at-step = { $step } 단계에 있는 워크플로
related-of-branch = 전체 워크플로의 메시지와 이 분기의 키
