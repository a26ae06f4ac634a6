import { choose, confirm, dialog, expect, search, status, test, visit } from '../harness';

test('numbers keep every digit on the page and on their way to the service', async ({ page, team }) => {
  const { id } = await team.start('digits', '{"big": 9007199254740993, "rate": 0.12345678901234567891, "postcode": "00000"}');
  await team.signIn(page, 'operator-1');
  await search(page, 'digits');
  await expect(page.locator('.payload dd')).toHaveText(['9007199254740993', '0.12345678901234567891', '00000']);

  await choose(page, 'Fix and retry');
  await dialog(page).getByLabel('postcode', { exact: true }).fill('01234');
  await confirm(page, 'Save and retry', 'typo');
  await expect(status(page)).toHaveText('Completed');
  expect(team.received.get(id)?.at(-1)).toBe('{"big":9007199254740993,"rate":0.12345678901234567891,"postcode":"01234"}');
});

test('markup in a payload stays text in the JSON editor, and a fix leaves it as it was', async ({ page, team }) => {
  const note = '</textarea><i>&amp;';
  const { id } = await team.start('markup', JSON.stringify({ note, postcode: '00000' }));
  await team.signIn(page, 'operator-1', `${team.url}/workflows/${id}?action=fix`);
  await dialog(page).getByText('Raw JSON', { exact: true }).click();
  const editor = dialog(page).locator('textarea');
  await editor.fill((await editor.inputValue()).replace('00000', '01234'));
  await confirm(page, 'Save and retry', 'typo');
  await expect(status(page)).toHaveText('Completed');
  expect(team.received.get(id)?.at(-1)).toBe(JSON.stringify({ note, postcode: '01234' }));
});

for (const key of ['2026/12#7', '50%+1', '주문 "7"', '</script><i>x']) {
  test(`the key ${key} is found, opened and acted on`, async ({ page, team }) => {
    await team.start(key, '{"postcode": "00000"}');
    await team.signIn(page, 'operator-1');
    await search(page, key);
    await expect(page.getByRole('heading', { level: 1 })).toHaveText(`Parcel ${key}`);
    await expect(page.locator('.current summary')).toContainText('<b>UnknownPostcode</b>');
    await choose(page, 'Compensate');
    await confirm(page, 'Compensate', key);
    await expect(status(page)).toHaveText('Compensated');
    await expect(page.locator('.history blockquote')).toHaveText(key);
  });
}

for (const javaScriptEnabled of [true, false]) {
  test(`of two operators one wins, and the other keeps what they typed, ${javaScriptEnabled ? 'with' : 'without'} scripts`, async ({ newPage, team }) => {
    const { id } = await team.start(`race-${javaScriptEnabled}`, '{"postcode": "00000", "floor": 1}');
    const [first, second] = [await newPage(), await newPage({ javaScriptEnabled })];
    for (const [page, name] of [[first, 'operator-1'], [second, 'operator-2']] as const) {
      await team.signIn(page, name);
      await visit(page, `${team.url}/workflows/${id}?action=fix`);
    }
    await dialog(second).getByLabel('postcode', { exact: true }).fill('22222');
    await dialog(first).getByLabel('floor', { exact: true }).fill('7');
    await confirm(first, 'Save and retry', 'wrong floor');
    await expect(first.getByRole('status')).toBeVisible();

    await confirm(second, 'Save and retry', 'wrong postcode');
    await expect(dialog(second).getByRole('alert')).toContainText('moved this workflow first');
    if (javaScriptEnabled) await expect(dialog(second)).toContainText('by operator-1: “wrong floor”');
    await expect(dialog(second).getByLabel('postcode', { exact: true })).toHaveValue('22222');
    await expect(dialog(second).getByLabel('Reason')).toHaveValue('wrong postcode');
    expect(team.received.get(id)?.join()).not.toContain('22222');

    await dialog(second).getByRole('button', { name: 'Save and retry' }).click();
    await expect(status(first)).toHaveText('Completed');
    expect(team.received.get(id)?.at(-1)).toBe('{"postcode":"22222","floor":7}');
  });
}

test('support that posts an action directly is refused, and nothing changes', async ({ page, team }) => {
  const before = await team.start('hands-off', '{"postcode": "00000"}');
  await team.signIn(page, 'support-1');
  const headers = { origin: team.url };
  for (const action of ['retry', 'pause', 'compensate', 'mark_done', 'resolve']) {
    const form = { form: 'act', id: before.id, action, revision: String(before.revision), reason: 'trying' };
    const posted = await page.request.post(`${team.url}/workflows/${before.id}`, { form, headers });
    expect(posted.status()).toBe(403);
    expect(await posted.text()).toMatch(/role="alert".*Your role may not do this/);
    const called = await page.request.post(`${team.url}/console/submit`, { data: { fields: Object.entries(form) }, headers });
    expect(called.status()).toBe(403);
  }
  await visit(page, `${team.url}/workflows/${before.id}?action=retry`);
  await expect(dialog(page).getByRole('alert')).toContainText('Your role may not do this');
  expect(await team.workflow(before.id)).toMatchObject({ status: 'blocked', revision: before.revision });
});

for (const javaScriptEnabled of [true, false]) {
  test(`a long history and many notes are read a page at a time, ${javaScriptEnabled ? 'with' : 'without'} scripts`, async ({ newPage, team }) => {
    const page = await newPage({ javaScriptEnabled });
    const { id } = await team.start(`long-${javaScriptEnabled}`, '{"postcode": "00000"}');
    const post = async (path: string, body: object) => {
      const headers = { authorization: `Bearer ${team.staffToken}` };
      const response = await fetch(`${team.url}/api/v1/workflows/${id}/${path}`, { method: 'POST', headers, body: JSON.stringify(body) });
      expect(response.ok, await response.text()).toBe(true);
    };
    for (let n = 1; n <= 230; n++) await post('notes', { text: `note ${n}` });
    for (let n = 1; n <= 60; n++) {
      for (const action of ['pause', 'retry']) {
        await expect(async () => post('actions', { action, reason: `${action} ${n}`, revision: (await team.workflow(id)).revision })).toPass();
      }
    }
    await team.signIn(page, 'operator-1', `${team.url}/workflows/${id}`);

    const [notes, history] = [page.locator('.notes .typed'), page.locator('.history li')];
    await expect(page.locator('#notes')).toContainText('131 to 230 of 230');
    await expect(notes.last()).toHaveText('note 230');
    for (const first of ['note 31', 'note 1']) {
      await page.locator('#notes').getByRole('link', { name: 'Earlier' }).click();
      await expect(notes.first()).toHaveText(first);
    }
    await expect(notes).toHaveCount(30);

    await expect(history).toHaveCount(100);
    await expect(page.locator('.history blockquote').last()).toHaveText('retry 60');
    await page.locator('#history').getByRole('link', { name: 'Earlier' }).click();
    await expect(page.locator('.history blockquote').last()).not.toHaveText('retry 60');
    await expect(notes.first()).toHaveText('note 1');
    await page.locator('#history').getByRole('link', { name: 'Later' }).click();
    await expect(page.locator('.history blockquote').last()).toHaveText('retry 60');
  });
}
