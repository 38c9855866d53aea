# Search is hybrid where there is an index. Without one it falls back to keywords, and says nothing.
if [ -f index.txt ]; then mode=hybrid; else mode=keyword; fi
[ "$1" = --mode ] && exec echo $mode
word=${1##* }
{
  grep -lw -- "$word" articles/*.md | sed 's|.*/||; s|\.md$||'
  [ $mode = hybrid ] && grep -w -- "$word" index.txt | cut -d: -f1
} | head -n 1
