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
